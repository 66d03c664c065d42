concepts: [concepts.yaml]
marks: marks.csv
nec: 3
seed: 1
holdout:
  enough: 1
