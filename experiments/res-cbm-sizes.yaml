title: Res-CBM at the sizes of the supplement's Table 2. What residual vectors and discovered words add.
datasets: [cifar10, cifar100, tinyimagenet, cub, birds, flowers, food, lad-a, lad-e, lad-f, lad-h, lad-v]
variables: datasets.yaml
runs:
  - name: Base bank alone
    settings: {method: cbm, concepts: wordnet-bank, budget: $base}
  - name: With residual vectors
    settings: {method: res-cbm, concepts: wordnet-bank, budget: $base, res_cbm.residuals: $residuals, res_cbm.rounds: 0}
  - name: With discovered words
    settings:
      {method: res-cbm, concepts: wordnet-bank, budget: $bank, res_cbm.residuals: $residuals,
       res_cbm.round_epochs: $round_epochs}
  # Not in the paper: as many more words, chosen like the base bank's.
  - name: A larger base bank
    settings: {method: cbm, concepts: wordnet-bank, budget: $bank}
  - {name: Linear probe, settings: {method: probe}}
tables:
  - {name: table-2, title: "At the sizes of Table 2.", rows: [dataset, run], columns: null, values: [concepts, accuracy, unexplained]}
