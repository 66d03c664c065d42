title: Concept Flow, Table 2. What the tree is clustered from.
datasets: [cifar10, cifar100, ucf101, cub, birds, tinyimagenet]
variables: datasets.yaml
settings:
  {method: cfm, nodes: 4, allocation.alpha: $alpha, budget: $budget, concepts: $dataset-concepts,
   cleaning.keep_colours: false, selection.images: $sample, selection.images_per_class: 15}
runs:
  - {name: Random, settings: {hierarchy.source: random}}
  - {name: Probe weights (NBDT), settings: {hierarchy.source: probe}}
  - {name: Centroids}
tables:
  - {name: table-2, title: "Table 2: three ways to build the tree."}
