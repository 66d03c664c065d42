# `make test-vision` shows real images to a real vision-language model. Its server needs
# torchvision, and so a torch of its own (over 5 GB), which stays out of the main environment.

VISION_VENV ?= .venv-vision

.PHONY: test-vision
test-vision: $(VISION_VENV)/.installed
	WHYTREE_VISION_PYTHON=$(abspath $(VISION_VENV))/bin/python \
		.venv/bin/pytest -m manual -s tests/concepts/test_real_models.py

$(VISION_VENV)/.installed: vision.mk
	python3 -m venv $(VISION_VENV)
	$(VISION_VENV)/bin/pip install --quiet --no-compile torch==2.14.1 torchvision==0.29.1 \
		"transformers[serving]==5.27.1" num2words pillow
	touch $@
