title: Concept Flow, Table 4. The model without each of its parts.
datasets: [cifar10, ucf101, cub, birds]
variables: datasets.yaml
runs:
  - name: CFM
    settings: &cfm
      {method: cfm, nodes: 4, allocation.alpha: $alpha, budget: $budget, concepts: $dataset-concepts,
       cleaning.keep_colours: false}
  - {name: Linear probe, settings: {method: probe}}
  - {name: No concept matrix, settings: {<<: *cfm, training.concept_matrix: false}}
  - {name: No leaf bias, settings: {<<: *cfm, training.leaf_bias: false}}
  - {name: No node temperature, settings: {<<: *cfm, training.temperature: false}}
  - {name: With hierarchical loss, settings: {<<: *cfm, training.hierarchical_loss: 1}}
tables:
  - {name: table-4, title: "Table 4: ablations."}
