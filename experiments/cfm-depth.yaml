title: Concept Flow, Figure 4. Deeper trees on a fixed budget.
datasets: [cifar10, cifar100, ucf101, cub, birds, tinyimagenet]
variables: datasets.yaml
settings:
  {method: cfm, nodes: 4, allocation.alpha: $alpha, budget: $budget, concepts: $dataset-concepts,
   cleaning.keep_colours: false, selection.images: $sample, selection.images_per_class: 15}
runs:
  - name: CFM
    settings: {nodes: null, hierarchy.depth: $depth}
    grid: {depth: [1, 2, 3, 5, 8]}
tables:
  - {name: depth, title: "Figure 4 as a table.", rows: [dataset, depth], columns: null, values: [inner_nodes, nec, accuracy]}
figures:
  - name: figure-4
    title: Accuracy by depth, on a fixed budget
    panels:
      - {x: depth, x_label: Levels of inner nodes}
