title: Concept Flow, Figure 6. The elastic net on many random phrases.
datasets: [cifar10]
variables: datasets.yaml
settings:
  {method: cfm, concepts: random, random.count: 4000, selection.selector: random,
   cleaning.similarity: null, allocation.alpha: 0, training.penalty: $lambda, training.l1_ratio: 0.9}
runs:
  - name: CFM, 1,000 per node
    settings: {nodes: 4, budget: 4000}
    # The paper has 20 strengths from 0.01 to 20. These are fewer, and go on until few weights are left.
    grid: &strengths {lambda: [0.01, 0.1, 1, 3, 10, 20, 40, 80]}
  - name: CBM, 1,000
    settings: {nodes: 1, budget: 1000}
    grid: {lambda: [0.01, 0.1, 1, 3, 10, 20]}
  - name: CBM, 4,000
    settings: {nodes: 1, budget: 4000}
    grid: *strengths
tables:
  - {name: elastic-net, title: "Figure 6 as a table.", rows: [lambda], columns: run, values: [nec_weights, accuracy]}
figures:
  - name: figure-6
    title: Random phrases under an elastic net
    panels:
      - {title: The same per node, x: nec_weights, log_x: true, runs: ["CFM, 1,000 per node", "CBM, 1,000"]}
      - {title: The same total, x: nec_weights, log_x: true, runs: ["CFM, 1,000 per node", "CBM, 4,000"]}
