title: Does a tree get less out of random phrases than a flat model? A small version.
seeds: [0, 1]
datasets: [cifar10]
variables:
  cifar10: {folder: "cifar-10-batches-*"}
runs:
  - name: Tree, random phrases
    settings: {method: cfm, nodes: 4, budget: $R, concepts: random, selection.selector: random}
    grid: {R: [16, 60]}
  - name: Flat, random phrases
    settings: {method: cfm, nodes: 1, budget: $R, concepts: random, selection.selector: random}
    grid: {R: [16, 60]}
  - name: Tree, built-in concepts
    settings: {method: cfm, nodes: 4, budget: $R, concepts: builtin}
    grid: {R: [16, 60]}
    control: Tree, random phrases
  - name: Linear probe
    settings: {method: probe}
tables:
  - {name: table, rows: [run, R], columns: null, values: [accuracy, nec, sir]}
figures:
  - name: figure
    title: Real and random concepts
    panels:
      - {x: R, x_label: Concepts in the model}
