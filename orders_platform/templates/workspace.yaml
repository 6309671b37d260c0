load_from:
  - python_module:
      module_name: orders_platform.definitions
      location_name: orders_platform
