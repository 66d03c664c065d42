title: Concept Flow, Figure 5 and Table 9. Decision paths on the built-in vocabulary.
seeds: [0]
datasets: [cifar10, ucf101, cub, birds]
variables: datasets.yaml
runs:
  - name: CFM
    settings: &cfm {method: cfm, nodes: 4, budget: $budget, allocation.alpha: $alpha}
    explain: [cat, bowling, clean and jerk, belted kingfisher, painted bunting, a mistake]
  - name: flat CBM
    datasets: [cifar10]
    settings: {<<: *cfm, nodes: 1}
    explain: [cat]
  # Not in the paper.
  - name: default method
    settings: {method: tree}
    explain: [cat, belted kingfisher]
tables:
  - {name: accuracy, title: The models behind the paths.}
