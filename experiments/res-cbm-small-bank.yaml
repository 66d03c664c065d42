title: Not in the paper. Res-CBM on a base bank that is plainly incomplete.
datasets: [cifar100, birds]
variables: datasets.yaml
settings: {concepts: wordnet-bank}
runs:
  - {name: 20 words, settings: {method: cbm, budget: 20}}
  - name: 20 words and 15 residual vectors
    settings: {method: res-cbm, budget: 20, res_cbm.residuals: 15, res_cbm.rounds: 0}
  - name: 20 words and 15 discovered
    settings: {method: res-cbm, budget: 35, res_cbm.residuals: 15}
  - {name: 35 words, settings: {method: cbm, budget: 35}}
tables:
  - {name: small-bank, title: From a bank of 20 words.}
