title: Concept Flow, A.4 and B.2. The search over alpha and pruning, on a fifth of the training images.
datasets: [cifar10, cifar100, ucf101, cub, birds, tinyimagenet]
variables: datasets.yaml
settings:
  {method: cfm, nodes: 4, allocation.alpha: $alpha, budget: $budget, concepts: $dataset-concepts,
   cleaning.keep_colours: false, selection.images: $sample, selection.images_per_class: 15}
runs:
  # Scaled down: the paper steps by 0.1.
  - name: Four nodes
    settings: {allocation.alpha: $share}
    grid: {share: [0, 0.2, 0.4, 0.6, 0.8, 1]}
    measure: validation
  # Every tree needs a selection of its own, so this leaves out the two largest sets.
  - name: The paper's alpha
    datasets: [cifar10, ucf101, cub, birds]
    settings: {nodes: null, hierarchy.quantile: $quantile}
    grid: {quantile: [0, 0.3, 0.6, 0.8, 0.96, 1]}
    measure: validation
tables:
  - {name: alpha, title: "The share of the budget that goes by branch count (alpha).", runs: [Four nodes], rows: [share], values: [validation_accuracy]}
  - {name: pruning, title: "The pruning quantile.", runs: [The paper's alpha], rows: [quantile], values: [inner_nodes, validation_accuracy]}
figures:
  - name: alpha
    title: Sharing the budget among nodes
    panels:
      - {x: share, x_label: Share that goes by branch count (α), y: validation_accuracy, runs: [Four nodes]}
