title: The same audit, with the concepts that were written for each data set.
datasets: [cifar10, birds]
variables: datasets.yaml
settings: {nec: 10, concepts: $dataset-concepts}
runs:
  - {name: cfm, measure: audit, settings: {method: cfm}}
  - {name: pcbm, measure: audit, settings: {method: pcbm}}
  - {name: labo, measure: audit, settings: {method: labo}}
  - {name: lf-cbm, measure: audit, settings: {method: lf-cbm}}
  - {name: res-cbm, measure: audit, settings: {method: res-cbm, res_cbm.round_epochs: 3}}
tables:
  - name: controls
    title: Real concepts, both random controls, and the share of decoys chosen from a half-and-half mix.
    rows: [dataset, run]
    columns: null
    values: [accuracy, random_drawn, random_selected, decoy_share, decoy_reasons]
figures:
  - name: decoys
    title: Accuracy against decoys chosen; the upper left is best
    panels:
      - {x: decoy_share}
