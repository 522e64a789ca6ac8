from satred.cli.main import run

run()
