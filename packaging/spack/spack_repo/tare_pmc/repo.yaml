repo:
  namespace: tare_pmc
  api: v2.0
