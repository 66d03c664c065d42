title: Few-shot curves, with 1 to 16 training images of each class.
datasets: [cub, birds, flowers, food]
variables: datasets.yaml
settings: {shots: $shots}
runs:
  - name: Res-CBM
    settings:
      {method: res-cbm, concepts: wordnet-bank, budget: $bank, res_cbm.residuals: $residuals,
       res_cbm.round_epochs: $round_epochs}
    grid: &shots {shots: [1, 2, 4, 8, 16]}
  - {name: Base bank alone, grid: *shots, settings: {method: cbm, concepts: wordnet-bank, budget: $base}}
  - {name: LaBo, grid: *shots, settings: {method: labo, concepts: $dataset-concepts}}
  - {name: Linear probe, grid: *shots, settings: {method: probe}}
tables:
  - {name: few-shot, rows: [dataset, run], columns: shots, title: By images per class.}
figures:
  - name: few-shot
    title: Learning from a few images
    panels:
      - {x: shots, log_x: true, x_label: Training images per class}
