title: Concept Flow, Tables 1 and 7. Real concepts against random ones, at equal budgets.
datasets: [cifar10, cifar100, ucf101, cub, birds, tinyimagenet]
variables: datasets.yaml
runs:
  - name: Linear probe
    settings: {method: probe}
  - name: CBM (random)
    settings: &drawn
      {method: cfm, concepts: random, selection.selector: random, cleaning.similarity: null,
       nodes: 1, allocation.alpha: $alpha, budget: $budget}
  - name: CFM (random)
    settings: {<<: *drawn, nodes: 4}
  - name: PCBM (ConceptNet)
    settings:
      {method: pcbm, pcbm.strength: 0, budget: $budget, concepts: conceptnet,
       conceptnet.dump: conceptnet-assertions-5.7.0.csv.gz}
    control: CBM (random)
  - name: PCBM (same lists)
    settings: {method: pcbm, pcbm.strength: 0, budget: $budget, concepts: $dataset-concepts}
    control: CBM (random)
  - name: LaBo
    settings: {method: labo, budget: $budget, concepts: $dataset-concepts}
    control: CBM (random)
  - name: CFM
    settings: &cfm
      {method: cfm, nodes: 4, allocation.alpha: $alpha, budget: $budget, concepts: $dataset-concepts,
       cleaning.keep_colours: false}
    control: CFM (random)
  # The last two are not in the paper: what the tree adds, and what the concepts add.
  - name: CFM, one node
    settings: {<<: *cfm, nodes: 1}
    control: CBM (random)
  - name: CFM (random, selected)
    datasets: [cifar10, ucf101, cub, birds]  # scaled down: each seed needs its own selection
    settings: {<<: *cfm, concepts: random}
    control: CFM (random)
tables:
  - {name: table-1, title: "Table 1: accuracy."}
  - {name: table-7, title: "Table 7: all figures.", rows: [dataset, run], columns: null, values: [nec, nec_weights, accuracy, sir]}
