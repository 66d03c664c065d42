title: Every concept method at NEC 10, all choosing from the built-in vocabulary.
# One seed, to save time: seeds move these accuracies by under a point.
seeds: [0]
datasets: [cifar10, cifar100, tinyimagenet, birds, grocery]
variables: datasets.yaml
runs:
  # Its overall look goes round the concepts. Add `tree.overall_look: false` for the reasons alone.
  - {name: tree, settings: {method: tree, nec: 10}}
  - {name: cfm, settings: {method: cfm, nec: 10, selection.images: $sample, selection.images_per_class: 15}}
  # At a fixed NEC, cbm and pcbm are the same model.
  - {name: pcbm, settings: {method: pcbm, nec: 10}}
  - {name: labo, settings: {method: labo, nec: 10}}
  - {name: lf-cbm, settings: {method: lf-cbm, nec: 10}}
  # Scaled down from 20 epochs a round.
  - {name: res-cbm, settings: {method: res-cbm, nec: 10, res_cbm.round_epochs: 3}}
  # These three go round the concepts, so NEC does not describe them.
  - {name: pcbm-h, settings: {method: pcbm-h, nec: 10}}
  - {name: nbdt, settings: {method: nbdt}}
  - {name: probe, settings: {method: probe}}
tables:
  - {name: accuracy, title: At NEC 10 or below.}
  - {name: nec, title: What each method reached., values: [nec]}
