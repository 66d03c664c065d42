"*": [whiskers, floppy ears, a windscreen]
questions:
  - answers: [wings and a tail fin, a bonnet and doors]
