title: The default method, under the audit of equal-nec-controls-own.yaml and the shots of res-cbm-few-shot.yaml.
datasets: [cifar10, birds]
runs:
  - {name: audit, measure: audit, settings: {concepts: $dataset-concepts}}
  - {name: built-in vocabulary, datasets: [birds], settings: {shots: $shots}, grid: {shots: [1, 2, 4, 8, 16]}}
tables:
  - name: controls
    title: On each set's own list, with the overall look.
    runs: [audit]
    rows: [dataset]
    columns: null
    values: [accuracy, random_drawn, random_selected, decoy_share, decoy_reasons]
  - {name: few-shot, title: By images per class., runs: [built-in vocabulary], rows: [dataset], columns: shots}
