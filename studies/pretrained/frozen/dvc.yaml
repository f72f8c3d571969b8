# Written by hand; the stages' code is in src/lifelong/frozen.
# It names files, since DVC would hash the __pycache__ of a folder outside its project.
vars:
  - src: ../../../src/lifelong
  # On this checkout's source whatever is installed, as `dvc exp run --temp` needs.
  - stage: PYTHONPATH=../../../src python -m lifelong.frozen

stages:
  features:
    matrix: {data: '${run.sets}'}
    cmd: ${stage} features ${item.data}
    params: [seed, size, 'sources.${item.data}', 'limits.${item.data}']
    outs: ['data/runs/features/${item.data}/${backbone}.safetensors']
    deps: &features
      - ${src}/frozen/cache.py
      - ${src}/frozen/features.py
      - ${src}/data/examples.py
      - ${src}/data/image_files.py
      - ${src}/data/preparation.py
      - ${src}/data/sources/catalogue.py
      - ${src}/data/sources/cifar.py
      - ${src}/data/sources/class_folders.py
      - ${src}/data/sources/cub.py
      - ${src}/data/sources/gtsrb.py
      - ${src}/data/sources/images.py
      - ${src}/data/sources/pacs.py
      - ${src}/data/sources/source.py
      - ${src}/nets/backbones.py
      - ${src}/nets/blocks.py
      - ${src}/nets/model.py
      - ${src}/nets/tapping.py
      - ${src}/nets/taps.py
      - ${src}/nets/timm_models.py
      - ${src}/training/device.py
      - ${src}/training/evaluation.py
  rival-features:
    matrix: {data: '${run.compared_on}', rival: '${run.rivals}'}
    cmd: ${stage} features ${item.data} ${item.rival}
    params: [seed, size, 'sources.${item.data}', comparison]
    outs: ['data/runs/features/${item.data}/${item.rival}.safetensors']
    deps: *features
  speed:
    cmd: ${stage} speed
    params: [backbone, run.rivals, size]
    outs: [metrics/timings.json: {cache: false}]
    deps:
      - ${src}/frozen/speed.py
      - ${src}/nets/tapping.py
      - ${src}/nets/taps.py
      - ${src}/training/device.py
      - ${src}/training/evaluation.py
  score:
    matrix: {data: '${run.sets}'}
    cmd: ${stage} score ${item.data}
    params: [seed, dealing, scarcity]
    outs: ['data/runs/score/${item.data}.json']
    deps:
      - data/runs/features/${item.data}/${backbone}.safetensors
      - ${src}/frozen/cells.py
      - ${src}/frozen/score.py
      - ${src}/frozen/stand_in.py
      - ${src}/classifier/measures.py
      - ${src}/classifier/predictor.py
      - ${src}/classifier/updates.py
      - ${src}/head/discriminant.py
      - ${src}/head/evidence.py
      - ${src}/head/familiarity.py
      - ${src}/head/gathering.py
      - ${src}/head/left_out.py
      - ${src}/head/looks.py
      - ${src}/head/ridges.py
      - ${src}/head/solving.py
      - ${src}/head/statistics.py
      - ${src}/head/update.py
      - ${src}/head/whitening.py
      - ${src}/methods/base.py
      - ${src}/methods/refit.py
      - ${src}/nets/heads.py
      - ${src}/nets/model.py
      - ${src}/nets/per_task.py
  logistic:
    matrix: {data: '${run.sets}'}
    cmd: ${stage} logistic ${item.data}
    params: [seed, scarcity, logistic]
    outs: ['data/runs/logistic/${item.data}.json']
    deps:
      - data/runs/features/${item.data}/${backbone}.safetensors
      - ${src}/frozen/cells.py
      - ${src}/frozen/logistic.py
      - ${src}/classifier/measures.py
  backbones:
    matrix: {data: '${run.compared_on}'}
    cmd: ${stage} backbones ${item.data}
    params: [backbone, run.rivals, comparison]
    outs: ['data/runs/backbones/${item.data}.json']
    deps:
      - data/runs/features/${item.data}
      - ${src}/frozen/backbones.py
      - ${src}/frozen/stand_in.py
      - ${src}/classifier/measures.py
      - ${src}/classifier/predictor.py
      - ${src}/classifier/updates.py
      - ${src}/head/discriminant.py
      - ${src}/head/evidence.py
      - ${src}/head/familiarity.py
      - ${src}/head/gathering.py
      - ${src}/head/left_out.py
      - ${src}/head/looks.py
      - ${src}/head/ridges.py
      - ${src}/head/solving.py
      - ${src}/head/statistics.py
      - ${src}/head/update.py
      - ${src}/head/whitening.py
      - ${src}/methods/base.py
      - ${src}/methods/refit.py
      - ${src}/nets/heads.py
      - ${src}/nets/model.py
      - ${src}/nets/per_task.py
  summary:
    cmd: ${stage} summary
    params: [run, backbone, size, comparison, dealing, scarcity]
    outs: [metrics/tables.md: {cache: false}]
    metrics: [metrics/summary.json: {cache: false}]
    deps:
      - data/runs/score
      - data/runs/logistic
      - data/runs/backbones
      - metrics/timings.json
      - ${src}/frozen/summary.py
