site_name: minrisk
site_description: Decisions at the least expected cost
strict: true
use_directory_urls: false # so that the pages also open straight from the disk

theme:
  name: material
  font: false # the site asks nothing of any other host
  icon:
    logo: material/scale-balance
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: blue grey
      accent: blue
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: blue grey
      accent: blue
  features: [navigation.footer, navigation.tabs, navigation.top, search.highlight]
extra_css: [style.css]
extra:
  generator: false

hooks: [docs/tools/site.py]
exclude_docs: /tools/
watch: [README.md, CHANGELOG.md, examples]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options:
              warn_missing_types: false
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_attribute_values: false
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Start:
      - Overview: index.md
      - Tutorial: tutorial.md
      - primer.md
      - scikit-learn.md
      - examples.md
  - Guides:
      - tables.md
      - costs.md
      - Amounts: amounts.md
      - budgets.md
      - capacity.md
      - Effects (uplift): effects.md
      - evaluation.md
      - Clinical figures: clinical.md
      - reasons.md
      - Intervals and bagging: intervals.md
      - scorecards.md
      - columns.md
      - Weights and groups: weights.md
      - Any model's probabilities: any-model.md
      - reports.md
      - Monitoring: audit.md
      - Updating a model: updating.md
      - serve.md
      - export.md
      - Large tables: large-tables.md
  - Other tools:
      - anomalies.md
      - rates.md
      - experiments.md
      - Known distributions: theory.md
      - mail.md
      - mail-server.md
      - bogofilter.md
  - Reference:
      - glossary.md
      - commands.md
      - reference.md
      - files.md
      - limits.md
      - Methods:
          - Table models: methods.md
          - Decisions and monitoring: decision-methods.md
          - Rates and A/B tests: rate-methods.md
          - Known distributions: theory-methods.md
          - Mail: mail-methods.md
      - model-file.md
      - mail-store.md
      - changelog.md
      - architecture.md
      - licence.md
