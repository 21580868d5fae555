# The manual as a site: python3 dev.py docs
site_name: warpscript_if
site_description: WarpScript over any stream of records, from Python, with no JVM
site_dir: build/site
strict: true
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # so that the site asks nothing of another host
  features: [content.code.copy, navigation.footer, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

hooks: [tools/site_hooks.py]

plugins:
  - search:
      separator: '[\s,:=()"/]+|\.(?=\s|$)' # keeps mapper.mean and ->JSON whole
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            filters: ["!^_"]

nav:
  - index.md
  - Start:
      - tutorial.md
      - from-pandas.md
      - cookbook.md
      - cookbook.md
  - Jobs:
      - jobs.md
      - groups.md
      - splits.md
      - errors.md
      - debugging.md
      - state.md
      - classic.md
      - command.md
  - Input and output:
      - tables.md
      - csv.md
      - formats.md
      - databases.md
      - output.md
      - schemas.md
  - The language:
      - series.md
      - frames.md
      - aggregators.md
      - dates.md
      - geo.md
      - macros.md
  - Other tools:
      - notebooks.md
      - warp10.md
      - serve.md
      - spark.md
      - pig.md
      - streaming.md
  - Functions:
      - functions.md
      - functions/numbers.md
      - functions/collections.md
      - functions/language.md
      - functions/text.md
      - functions/time.md
      - functions/series.md
      - functions/bucketizers.md
      - functions/mappers.md
      - functions/reducers.md
      - functions/filters.md
      - functions/store.md
      - functions/analytics.md
      - functions/geo.md
      - functions/bytes.md
      - functions/server.md
  - Reference:
      - api.md
      - compatibility.md
      - limits.md
      - performance.md
  - Internals:
      - architecture.md
      - packing.md
