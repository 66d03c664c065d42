title: Res-CBM, Figures 2 and 3 and Table 1 of the supplement. Accuracy against concept utilisation efficiency.
datasets: [cifar10, cifar100]
variables: datasets.yaml
runs:
  - name: PCBM-1r
    settings: &conceptnet
      {method: pcbm, pcbm.strength: 0, budget: 5000, concepts: conceptnet, conceptnet.hops: 1,
       conceptnet.dump: conceptnet-assertions-5.7.0.csv.gz}
  - {name: PCBM-2r, settings: {<<: *conceptnet, conceptnet.hops: 2}}
  - {name: PCBM-3r, datasets: [cifar10], settings: {<<: *conceptnet, conceptnet.hops: 3}}
  # WordNet's parts and kinds stand in for one hop of ConceptNet.
  - {name: PCBM (WordNet), settings: {method: pcbm, pcbm.strength: 0, budget: 5000, concepts: wordnet}}
  - {name: Label-free CBM, settings: {method: lf-cbm, concepts: $dataset-concepts}}
  - {name: LaBo-10c, settings: {method: labo, budget: $labo_10, concepts: $dataset-concepts}}
  - {name: LaBo-20c, settings: {method: labo, budget: $labo_20, concepts: $dataset-concepts}}
  - {name: LaBo-30c, datasets: [cifar10], settings: {method: labo, budget: $labo_30, concepts: $dataset-concepts}}
  # The paper's banks have no licence. Common words from WordNet stand in for both.
  - name: Res-CBM
    settings:
      {method: res-cbm, concepts: wordnet-bank, budget: $bank, res_cbm.residuals: $residuals,
       res_cbm.round_epochs: $round_epochs}
  - {name: Linear probe, settings: {method: probe}}
tables:
  - {name: table-1, title: "Table 1, with what it is computed from.", rows: [dataset, run], columns: null, values: [concepts, accuracy, cue, cue_words]}
figures:
  - name: figures-2-and-3
    title: Accuracy against efficiency; the upper right is best
    panels:
      - {x: cue, log_x: true}
