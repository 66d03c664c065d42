title: Concept Flow, Table 3. How a node chooses its concepts.
datasets: [cifar10, ucf101, cub, birds]
variables: datasets.yaml
settings:
  {method: cfm, nodes: 4, allocation.alpha: $alpha, budget: $budget, concepts: $dataset-concepts,
   cleaning.keep_colours: false}
runs:
  - {name: Random, settings: {selection.selector: random}}
  - {name: Similarity, settings: {selection.selector: similarity}}
  - {name: Orthogonality, settings: {selection.selector: orthogonality}}
  - {name: Submodular, settings: {selection.selector: submodular}}
  - {name: Lasso}
tables:
  - {name: table-3, title: "Table 3: five selectors."}
