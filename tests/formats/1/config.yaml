method: tree
concepts: [phrases.npz]
nec: 3
seed: 1
holdout:
  enough: 1
