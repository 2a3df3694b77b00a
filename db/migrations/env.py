"""Alembic runs this to migrate, inside the transaction of the connection that it is given."""

from alembic import context

context.configure(transactional_ddl=True, **context.config.attributes)
context.run_migrations()
