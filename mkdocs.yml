site_name: transformer-zoo
use_directory_urls: false  # so that the site also works straight from the disk
theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from another site; Pygments highlights at build time
  navigation_depth: 3
extra_css: [site.css]
exclude_docs: |
  *.py
  __pycache__/
hooks: [docs/site_hooks.py]
watch: [README.md, CHANGELOG.md, zoo]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight:
      noclasses: true
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            extensions: [docs/site_docstrings.py]
            docstring_style: null
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_bases: false
            show_labels: false
            show_if_no_docstring: true
            merge_init_into_class: true
            separate_signature: true
            line_length: 110
            inherited_members: true
            filters: ["!^_"]
            members_order: alphabetical

nav:
  - Begin:
      - Overview: index.md
      - installing.md
      - presets.md
  - Learn:
      - Tutorial: tutorial.md
      - paper.md
      - studying.md
  - Train:
      - training.md
      - finetuning.md
      - Watching a run: watching.md
      - Scoring: scoring.md
      - corpora.md
      - Vocabulary: vocabulary.md
      - mixing.md
      - scale.md
  - Translate:
      - translating.md
      - steering.md
      - documents.md
      - Speech: speech.md
      - Published models: importing.md
      - serving.md
      - Exporting: exporting.md
  - Build your own:
      - models.md
      - extending.md
      - Your own data: own_data.md
      - Text to text: text_to_text.md
      - language_models.md
      - encoders.md
      - Parsing: parsing.md
  - Reference:
      - reference.md
      - measurements.md
      - speed.md
      - developing.md
      - changelog.md
