"""The parts of `whytree teach`. The marks file and the model both follow from one history."""
