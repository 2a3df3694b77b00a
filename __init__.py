"""slotsmith: from raw dialogue logs to intents, slots and the models that label them."""
