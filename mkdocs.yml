site_name: jaxtext
# So that the site opens from a folder, with no server.
use_directory_urls: false
exclude_docs: |
  *.py
  __pycache__/
validation:
  anchors: warn
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
markdown_extensions:
  - tables
  - pymdownx.superfences
  - pymdownx.arithmatex: {generic: true}
extra_javascript:
  - https://cdn.jsdelivr.net/npm/mathjax@3/es5/tex-mml-chtml.js
plugins:
  - search
  - offline
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_options: {warnings: false}
            extensions: [docs/griffe_methods.py]
            filters: ["!^_"]
            inherited_members: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
nav:
  - index.md
  - tutorial.md
  - Guides:
      - corpora.md
      - topics.md
      - embeddings.md
      - keywords.md
      - curation.md
      - findings.md
      - coding.md
      - authors.md
      - sentence-roles.md
      - concept-graphs.md
      - classification.md
      - error-rates.md
      - reports.md
      - programs.md
      - gpus.md
      - large-corpora.md
      - clusters.md
      - scaling.md
      - migrating.md
      - bertopic.md
  - Reference:
      - input-files.md
      - command-line.md
      - models.md
      - file-format.md
      - glossary.md
      - architecture.md
  - API:
      - api.md
      - api/corpora.md
      - api/fits.md
      - api/topics.md
      - api/authors.md
      - api/roles.md
      - api/graphs.md
      - api/classical.md
      - api/evaluation.md
      - api/error-rates.md
      - api/reports.md
  - Measurements:
      - measurements/index.md
      - measurements/benchmarks.md
      - measurements/large-corpora.md
      - measurements/embeddings.md
      - measurements/findings.md
      - measurements/authors.md
      - measurements/classification.md
      - measurements/sentence-roles.md
      - measurements/tagger.md
      - measurements/concept-graphs.md
      - measurements/error-rates.md
