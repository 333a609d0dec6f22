site_name: oco_jax
site_description: Online convex optimization in JAX
use_directory_urls: false  # so that the pages also open as files
exclude_docs: "*.py*"
extra_css: [site/wide.css]
watch: [README.md, CHANGELOG.md, configs, oco_jax]
hooks: [docs/site/repository.py]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
not_in_nav: /configs/

theme:
  name: material
  font: false  # its fonts would come from another host
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, toc.follow]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: { icon: material/weather-night, name: Dark }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: { icon: material/weather-sunny, name: Light }

markdown_extensions:
  - toc: { permalink: true }
  - pymdownx.highlight
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            extensions: [docs/site/docstrings.py]
            docstring_style: null
            heading_level: 3
            members: false
            members_order: source
            filters: ["!^_", "^__call__$"]
            merge_init_into_class: true
            separate_signature: true
            show_signature_annotations: true
            line_length: 88
            show_bases: false
            show_labels: false
            show_source: false
            show_if_no_docstring: true
            show_root_heading: true
            show_root_full_path: false

nav:
  - Start:
      - Overview: index.md
      - Install: install.md
      - tutorial.md
      - gallery.md
      - errata.md
      - changelog.md
  - Manual:
      - Running: [sweeps.md, config.md, scale.md, clusters.md, format.md]
      - Games: [games.md, domains.md, paths.md, self-play.md]
      - Data: [data.md, markets.md, examples.md]
      - Results: [comparators.md, measures.md, comparing.md, figures.md, tables.md]
      - Differentiating: [worst-case.md, learning.md]
      - Extending: [extending.md]
  - Learners:
      - learners/index.md
      - learners/choosing.md
      - learners/classic.md
      - learners/adaptive.md
      - learners/nonstationary.md
      - learners/experts.md
      - learners/bandits.md
      - learners/portfolios.md
      - learners/constraints.md
      - learners/wrappers.md
      - learners/optax.md
  - Reference:
      - reference/playing.md
      - reference/roles.md
      - reference/learners.md
      - reference/environments.md
      - reference/domains.md
      - reference/analysis.md
      - reference/reports.md
      - reference/random.md
  - Internals: [speed.md, engines.md, architecture.md]
