"""The default method, `ensemble`, and the published ones. `api.methods` names them."""
