"""RDF and ontologies, from files or from an endpoint."""
