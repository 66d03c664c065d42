title: Concept Flow, Figure 3 and Table 6. Random phrases in a tree and in a flat model.
datasets: [cifar10]
variables: datasets.yaml
runs:
  - name: CFM
    # Phrases are drawn blindly. The paper's flat CBM is the same recipe with one node.
    settings: &drawn
      {method: cfm, concepts: random, selection.selector: random, cleaning.similarity: null,
       nodes: 4, allocation.alpha: $alpha, budget: $R}
    grid: {R: [8, 16, 32, 64, 128, 256, 512]}
  - name: CFM, R per node
    settings: {<<: *drawn, budget: $total}
    grid:
      - {R: 2, total: 8}
      - {R: 4, total: 16}
      - {R: 8, total: 32}
      - {R: 16, total: 64}
      - {R: 32, total: 128}
      - {R: 64, total: 256}
      - {R: 128, total: 512}
      - {R: 256, total: 1024}
      - {R: 512, total: 2048}
  - name: CBM
    settings: {<<: *drawn, nodes: 1}
    grid: {R: [2, 4, 8, 16, 32, 64, 128, 256, 512]}
  - name: CFM, R = 60
    settings: {<<: *drawn, budget: 60, nodes: $nodes}
    grid: {nodes: [1, 2, 3, 4, 5, 6, 7, 8, 9]}
  - name: CBM, R = 60
    settings: {<<: *drawn, budget: 60, nodes: 1, training.temperature: false, training.penalty: $lambda}
    grid: {lambda: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]}
  - name: Linear probe
    settings: {method: probe}
tables:
  - {name: table-6a, title: "Table 6a: R random phrases in all.", runs: [CBM, CFM], rows: [R], columns: run}
  - {name: table-6b, title: "Table 6b: R random phrases per node.", runs: [CBM, "CFM, R per node"], rows: [R], columns: run}
  - {name: table-6c, title: "Table 6c: pruning, with 60 random phrases.", runs: ["CFM, R = 60"], rows: [nodes], columns: null, values: [accuracy, nec]}
  - {name: table-6d, title: "Table 6d: elastic net on a flat model of 60 random phrases.", runs: ["CBM, R = 60"], rows: [lambda], columns: null, values: [accuracy, nec]}
figures:
  - name: figure-3
    title: Accuracy from random phrases
    panels:
      - {title: A. The same total, x: R, log_x: true, x_label: Phrases in the model (R), runs: [CFM, CBM, Linear probe]}
      - {title: B. The same per node, x: R, log_x: true, x_label: Phrases per node (R), runs: ["CFM, R per node", CBM, Linear probe]}
      - {title: C. Pruning, x: nodes, x_label: Inner nodes, runs: ["CFM, R = 60", Linear probe]}
      - {title: D. Elastic net, x: lambda, x_label: Strength (λ), runs: ["CBM, R = 60", Linear probe]}
