title: Concept Flow, Table 8. A tree and a flat model at equal NEC.
datasets: [cifar10]
variables: datasets.yaml
settings: {budget: $budget, concepts: $dataset-concepts, cleaning.keep_colours: false, nec: $target}
runs:
  - name: PCBM (ConceptNet)
    settings: {method: pcbm, pcbm.strength: 0, concepts: conceptnet, conceptnet.dump: conceptnet-assertions-5.7.0.csv.gz}
    grid: &targets {target: [null, 5, 3]}
  - name: PCBM (same lists)
    settings: {method: pcbm, pcbm.strength: 0}
    grid: *targets
  - name: CFM
    settings: &cfm {method: cfm, nodes: 4, allocation.alpha: $alpha, training.l1_ratio: 0.99}
    grid: *targets
  # Not in the paper: the same selection and training without the tree.
  - name: CFM, one node
    settings: {<<: *cfm, nodes: 1}
    grid: *targets
tables:
  - {name: table-8, title: "Table 8: with and without a target NEC.", rows: [target, run], columns: null, values: [nec, nec_weights, accuracy]}
