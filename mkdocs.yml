site_name: kenner
site_description: Find what in a knowledge graph is missing, wrong or doubled.
strict: true
use_directory_urls: false  # so that the built site also opens from the disk
hooks: [scripts/command_reference.py]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from another site
extra_css: [manual.css]

markdown_extensions:
  - toc: {permalink: true}

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Complete a graph:
      - completing.md
      - updating.md
      - evaluating.md
      - text.md
      - forecasting.md
  - Clean a graph:
      - audit.md
      - duplicates.md
      - merging.md
      - constraints.md
      - report.md
  - Merge two graphs:
      - aligning.md
  - Fill in a database:
      - databases.md
  - Build a graph from documents:
      - extraction.md
      - linking.md
  - Ask a graph:
      - questions.md
      - queries.md
      - documents.md
      - descriptions.md
      - ltl.md
      - llm.md
      - mcp.md
  - Work in a browser:
      - explorer.md
      - screens.md
      - review.md
      - endpoint.md
  - Reproduce a paper:
      - methods.md
      - benchmarks.md
      - datasets.md
  - Reference:
      - command-line.md
      - commands.md
      - python.md
      - input.md
      - formats.md
      - times.md
      - output.md
      - probabilities.md
      - fitting.md
      - scale.md
      - model-file.md
  - Inside kenner:
      - model.md
      - architecture.md
