pipeline_stage: 2
pp_interleave_num: 2
offset: [[0, 0], [1, -1]]
