# The papers' public data sets: each file's official address and its published MD5 checksum.
cifar10:
  - {url: "https://www.cs.toronto.edu/~kriz/cifar-10-python.tar.gz", md5: c58f30108f718f92721af3b95e74349a}
cifar100:
  - {url: "https://www.cs.toronto.edu/~kriz/cifar-100-python.tar.gz", md5: eb9058c3a382ffc7106e4002c42a8d85}
tinyimagenet:
  - {url: "http://cs231n.stanford.edu/tiny-imagenet-200.zip", md5: 90528d7ca1a48142e341f4ef8d21d0de}
cub:
  - {url: "https://data.caltech.edu/records/65de6-vp158/files/CUB_200_2011.tgz?download=1", md5: 97eceeb196236b17998738112f37df78}
flowers:
  - {url: "https://www.robots.ox.ac.uk/~vgg/data/flowers/102/102flowers.tgz", md5: 52808999861908f626f3c1f4e79d11fa}
  - {url: "https://www.robots.ox.ac.uk/~vgg/data/flowers/102/imagelabels.mat", md5: e0620be6f572b9609742df49c70aed4d}
  - {url: "https://www.robots.ox.ac.uk/~vgg/data/flowers/102/setid.mat", md5: a5357ecc9cb78c4bef273ce3793fc85c}
food:
  - {url: "https://data.vision.ee.ethz.ch/cvl/food-101.tar.gz", md5: 85eeb15f3717b99a5da872d97d918f87}
