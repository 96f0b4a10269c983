# Credits and licences are in docs/data.md.

digits: {reader: bundled, options: {name: digits}}
diabetes: {reader: bundled, options: {name: diabetes}}
breast_cancer: {reader: bundled, options: {name: breast_cancer}}
cube: {reader: synthetic, options: {name: cube, rows: 20000}, split: [0.25, 0.25]}
gate: {reader: synthetic, options: {name: gate, rows: 10000}}

mnist28: &mnist
  reader: idx
  split: [0.0833, 0]
  files:
    - name: mnist/train-images-idx3-ubyte.gz
      urls: [https://ossci-datasets.s3.amazonaws.com/mnist/train-images-idx3-ubyte.gz]
      sha256: [440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609]
    - name: mnist/train-labels-idx1-ubyte.gz
      urls: [https://ossci-datasets.s3.amazonaws.com/mnist/train-labels-idx1-ubyte.gz]
      sha256: [3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c]
    - name: mnist/t10k-images-idx3-ubyte.gz
      urls: [https://ossci-datasets.s3.amazonaws.com/mnist/t10k-images-idx3-ubyte.gz]
      sha256: [8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6]
    - name: mnist/t10k-labels-idx1-ubyte.gz
      urls: [https://ossci-datasets.s3.amazonaws.com/mnist/t10k-labels-idx1-ubyte.gz]
      sha256: [f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6]
mnist16: {<<: *mnist, options: {side: 16}}
