"""The exports of graph tools, each as tables of nodes and edges."""
