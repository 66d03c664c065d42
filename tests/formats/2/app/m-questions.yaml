# The questions that were typed into `whytree teach`. The model reads this file.
questions:
- answers:
  - big
  - small
- answers:
  - pointed
  - smooth
