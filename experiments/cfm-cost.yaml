title: Concept Flow, C.2. The cost of predicting, in the paper's example of 100 classes, 512 concepts and 50 nodes.
datasets: [cifar100]
variables: datasets.yaml
settings:
  {method: cfm, budget: 512, allocation.alpha: $alpha, concepts: $dataset-concepts,
   cleaning.keep_colours: false, selection.images: $sample, selection.images_per_class: 15}
runs:
  - {name: Flat, measure: cost, settings: {nodes: 1}}
  - {name: "Tree, every node", measure: cost, settings: {nodes: 50}}
  - {name: "Tree, beam of 2", measure: cost, settings: {nodes: 50, inference.beam: 2}}
  - {name: "Tree, threshold 0.9", measure: cost, settings: {nodes: 50, inference.threshold: 0.9}}
  - {name: "Tree, greedy", measure: cost, settings: {nodes: 50, inference.beam: 1}}
  # Pruning comes before the leaf biases, so it suits a model that was trained without them.
  - name: Tree, greedy, no leaf bias
    measure: cost
    settings: {nodes: 50, inference.beam: 1, training.leaf_bias: false}
tables:
  - name: cost
    title: Multiply-adds are those of one path; times are for the whole test set as one batch.
    columns: null
    values: [multiply_adds, nodes_evaluated, microseconds, accuracy]
