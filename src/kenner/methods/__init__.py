"""The published methods. `model.contract.METHODS` names them; nothing else imports them."""
