"""The variational recurrent network, which learns what the system does and how it says it."""
