"""The state tracker."""
