site_name: gpuboruta
site_description: Find every feature that matters, on a GPU or a CPU.
use_directory_urls: false  # so that the built pages also open from a folder
exclude_docs: |
  *.py
  __pycache__/
hooks: [docs/hooks.py]
watch: [gpuboruta, README.md, CONTRIBUTING.md, CHANGELOG.md]

theme:
  name: material
  font: false
  features: [content.code.copy]

markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            members_order: source
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - The method: method.md
  - The needed columns: needed.md
  - Validation: validation.md
  - Feature groups: feature-groups.md
  - Effects: effects.md
  - Inputs: inputs.md
  - Dependent rows: dependence.md
  - Pruning: pruning.md
  - The command: command.md
  - Reading files: files.md
  - Large data: large-data.md
  - GPUs: gpu.md
  - Migrating: migrating.md
  - Benchmarks: benchmarks.md
  - Glossary: glossary.md
  - API reference: reference.md
  - Contributing: CONTRIBUTING.md
  - Changelog: CHANGELOG.md
