title: Concept Flow, Figure 5 and Table 9. Decision paths on the built-in vocabulary.
datasets: [cifar10, ucf101, cub, birds]
variables: datasets.yaml
settings: {method: cfm, concepts: builtin, budget: $budget, allocation.alpha: $alpha}
runs:
  - name: CFM
    settings: {nodes: 4}
    explain: [cat, bowling, clean and jerk, belted kingfisher, painted bunting, a mistake]
  - name: flat CBM
    datasets: [cifar10]
    settings: {nodes: 1}
    explain: [cat]
tables:
  - {name: accuracy, title: The models behind the paths.}
