# Not an experiment: the papers' settings for each data set, which the other files use as $variables.
#
# folder         the name that the data set's archive unpacks to
# budget, alpha  Concept Flow, 5.3 and A.4
# base, residuals  Res-CBM, Table 2 of the supplement; bank is their sum
# round_epochs   20 in Res-CBM's code; scaled down to 6 on three sets to save time. The rate halves
#                every 3 epochs, so the first 6 hold three quarters of the summed rate.
# sample         images for the lasso in experiments that need many selections: the paper's 15,000,
#                scaled down to 3,000 on the two largest sets
# labo_N         N concepts for each class
cifar10:
  {folder: "cifar-10-batches-*", budget: 60, alpha: 0.6, sample: 15000, base: 237, residuals: 10, bank: 247, round_epochs: 20,
   labo_10: 100, labo_20: 200, labo_30: 300}
cifar100:
  {folder: "cifar-100-*", budget: 200, alpha: 0.6, sample: 3000, base: 372, residuals: 15, bank: 387, round_epochs: 6,
   labo_10: 1000, labo_20: 2000}
tinyimagenet: {folder: tiny-imagenet-200, budget: 400, alpha: 0.6, sample: 3000, base: 634, residuals: 30, bank: 664, round_epochs: 6}
ucf101: {folder: UCF-101-midframes, budget: 202, alpha: 0.9, sample: 15000}
cub: {folder: CUB_200_2011, budget: 400, alpha: 0.8, sample: 15000, base: 177, residuals: 30, bank: 207, round_epochs: 20}
# Half of CUB's species, so half of its budget.
birds: {budget: 200, alpha: 0.8, sample: 15000, base: 177, residuals: 30, bank: 207, round_epochs: 6}
flowers: {folder: flowers-102, base: 186, residuals: 20, bank: 206, round_epochs: 20}
food: {folder: food-101, base: 221, residuals: 20, bank: 241, round_epochs: 20}
lad-a: {base: 229, residuals: 30, bank: 259, round_epochs: 20}
lad-e: {base: 204, residuals: 30, bank: 234, round_epochs: 20}
lad-f: {base: 197, residuals: 30, bank: 227, round_epochs: 20}
lad-h: {base: 162, residuals: 30, bank: 192, round_epochs: 20}
lad-v: {base: 242, residuals: 30, bank: 272, round_epochs: 20}
grocery: {sample: 15000}
