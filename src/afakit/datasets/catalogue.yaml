# Credits and licences are in docs/data.md.
# A file's URLs are tried in turn. URL#MEMBER names one file in a zip archive, which may be another.

digits: {reader: bundled, options: {name: digits}}
diabetes: {reader: bundled, options: {name: diabetes}}
breast_cancer: {reader: bundled, options: {name: breast_cancer}}
cube: {reader: synthetic, options: {name: cube, rows: 20000}, split: [0.25, 0.25]}
cube_normal: {reader: synthetic, options: {name: cube, rows: 20000, normal: true}, split: [0.25, 0.25]}
digit_rows: {reader: bundled, options: {name: digits, rows_as_steps: true}}
regimes: {reader: regimes, options: {rows: 10000}}
syn1: {reader: synthetic, options: {name: syn1, rows: 90000}, split: [0.1111, 0.1111]}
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
mnist_sefa:
  <<: *mnist
  options:
    pixels:
      [153, 154, 210, 211, 243, 269, 271, 295, 327, 348, 350, 375, 405, 409, 427, 430, 461, 514, 543,
       655]

grid:
  reader: delimited
  options: {target: stabf, drop: [stab]} # the sign of stab is the label
  files:
    - name: grid/Data_for_UCI_named.csv
      urls:
        - https://archive.ics.uci.edu/ml/machine-learning-databases/00471/Data_for_UCI_named.csv
        - https://archive.ics.uci.edu/static/public/471/electrical+grid+stability+simulated+data.zip#Data_for_UCI_named.csv
      sha256: [7afc3154fed9cd65258b3403b60381fe6b0d832bf817a1ea4866395d05a84a83]

parkinsons:
  reader: delimited
  options: {target: status, subject: [name, '_(S\d+)_']}
  files:
    - name: parkinsons/parkinsons.data
      urls:
        - https://archive.ics.uci.edu/ml/machine-learning-databases/parkinsons/parkinsons.data
        - https://archive.ics.uci.edu/static/public/174/parkinsons.zip#parkinsons.data
      sha256: [a36116c2deac07895b79ce97a2f99a1b3720ac4892995ff5c3b9ccb397ed2bc5]

spambase:
  reader: delimited
  options: {target: spam, names: 57}
  files:
    - name: spambase/spambase.data
      urls:
        - https://archive.ics.uci.edu/ml/machine-learning-databases/spambase/spambase.data
        - https://archive.ics.uci.edu/static/public/94/spambase.zip#spambase.data
      sha256: [b1ef93de71f97714d3d7d4f58fc9f718da7bbc8ac8a150eff2778616a8097b12]

housing:
  reader: delimited
  options:
    target: MEDV
    separator: '\s+'
    names: [CRIM, ZN, INDUS, CHAS, NOX, RM, AGE, DIS, RAD, TAX, PTRATIO, B, LSTAT, MEDV]
  files:
    - name: housing/housing.data
      urls:
        - https://archive.ics.uci.edu/ml/machine-learning-databases/housing/housing.data
        - http://paddlemodels.bj.bcebos.com/uci_housing/housing.data
      sha256: [baadf72995725d76efe787b664e1f083388c79ba21ef9a7990d87f774184735a]

wine:
  reader: delimited
  options: {target: quality, separator: ';'}
  files:
    - name: wine_quality/winequality-white.csv
      urls:
        - https://archive.ics.uci.edu/ml/machine-learning-databases/wine-quality/winequality-white.csv
        - https://archive.ics.uci.edu/static/public/186/wine+quality.zip#winequality-white.csv
      sha256: [76c3f809815c17c07212622f776311faeb31e87610d52c26d87d6e361b169836]

heart:
  reader: heart
  files:
    - name: heart_disease/heart+disease.zip
      urls: [https://archive.ics.uci.edu/static/public/45/heart+disease.zip]
      sha256: [b17cd273da9ce1caa4710fce80227ea454d4dbf9fcbc8e6a9121672751563adc]

thyroid:
  reader: thyroid
  split: [0.2, 0]
  files:
    - name: thyroid/ann-train.data
      urls:
        - https://archive.ics.uci.edu/ml/machine-learning-databases/thyroid-disease/ann-train.data
        - https://archive.ics.uci.edu/static/public/102/thyroid+disease.zip#ann-train.data
      sha256: [3da53a156bda36cb0c97e9f4b6b111c9226c54c4aa00230de5604b787c47e3a6]
    - name: thyroid/ann-test.data
      urls:
        - https://archive.ics.uci.edu/ml/machine-learning-databases/thyroid-disease/ann-test.data
        - https://archive.ics.uci.edu/static/public/102/thyroid+disease.zip#ann-test.data
      sha256: [c649ea19416e78c7996cfaaa2a9e281cb597d4b075aaa68c494fc3e4ee3aa30b]

bank:
  reader: bank
  split: [0.1111, 0]
  files:
    - name: bank_marketing/bank-full.csv
      urls: ["https://archive.ics.uci.edu/static/public/222/bank+marketing.zip#bank.zip#bank-full.csv"]
      sha256: [d1513ec63b385506f7cfce9f2c5caa9fe99e7ba4e8c3fa264b3aaf0f849ed32d]

physionet:
  reader: physionet
  files:
    - name: physionet2012/set-a.tar.gz
      urls: [https://physionet.org/files/challenge-2012/1.0.0/set-a.tar.gz]
      sha256:
        - 8cb250f179cd0952b4b9ebcf8954b63d70383131670fac1cfee13deaa13ca920
        - 162ec5abee6fddabf0e20e6c03c296b29ec1260ff776b0596f32a64f2cae5deb # the same files, packed again
    - name: physionet2012/set-b.tar.gz
      urls: [https://physionet.org/files/challenge-2012/1.0.0/set-b.tar.gz]
      sha256:
        - b1637a2a423a8e76f8f087896cfc5fdf28f88519e1f4e874fbda69b2a64dac30
        - 1d29574f26769c330a626e3c1bd1727003797e82056c3eca563712e20556e391 # the same files, packed again
    - name: physionet2012/set-c.tar.gz
      urls: [https://physionet.org/files/challenge-2012/1.0.0/set-c.tar.gz]
      sha256:
        - a4a56b95bcee4d50a3874fe298bf2998f2ed0dd98a676579573dc10419329ee1
        - 804a9504c07b5fe6ea7247e6b05d4e35926422e9cfa04947aee92c5f66834634 # the same files, packed again
    - name: physionet2012/Outcomes-a.txt
      urls: [https://physionet.org/files/challenge-2012/1.0.0/Outcomes-a.txt]
      sha256: [2613ea60ccda29f87571a7d6b09ad130858a8ccd66325bd073365925026883c2]
    - name: physionet2012/Outcomes-b.txt
      urls: [https://physionet.org/files/challenge-2012/1.0.0/Outcomes-b.txt]
      sha256: [1305f29734da374a809483229a99f33a9230aa8d4fa74b1a2d6ad788136423d5]
    - name: physionet2012/Outcomes-c.txt
      urls: [https://physionet.org/files/challenge-2012/1.0.0/Outcomes-c.txt]
      sha256: [0b32dcb7753c0f18f2f5fde498a28618b8879c5e527ce0dae8ad120dd7e205c9]

# The hashes of .ts files are of the parsed arrays.
pendigits:
  reader: ts
  split: [0.15, 0]
  files:
    - name: PenDigits/PenDigits_TRAIN.ts
      urls: [https://zenodo.org/records/11206259/files/PenDigits_TRAIN.ts]
      sha256: [f20bc9ac12c264e3670c77e221c828fec9340fca53a590d30d1fbbe710c673ab]
    - name: PenDigits/PenDigits_TEST.ts
      urls: [https://zenodo.org/records/11206259/files/PenDigits_TEST.ts]
      sha256: [23a3a5ae8689c276e6b6a55cb7157bdbe7ae8a736561934eda6d6a20cbec9458]

melbourne:
  reader: ts
  options: {complete_only: true}
  split: [0.2, 0]
  files:
    - name: MelbournePedestrian/MelbournePedestrian_TRAIN.ts
      urls: [https://zenodo.org/records/11197762/files/MelbournePedestrian_TRAIN.ts]
      sha256: [26a7fe31b968e972b14b08a067586d0cdf694eee48fb8765dc36eb59b242cfda]
    - name: MelbournePedestrian/MelbournePedestrian_TEST.ts
      urls: [https://zenodo.org/records/11197762/files/MelbournePedestrian_TEST.ts]
      sha256: [3f620d3b7f92fe3d62eebdbe9d604122924e57064aa34a3a37ebd77889cf5200]

fashion_patches:
  reader: idx
  options: {patch: 2}
  split: [0.0833, 0]
  files:
    - name: fashion_mnist/train-images-idx3-ubyte.gz
      urls: [http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/train-images-idx3-ubyte.gz]
      sha256: [3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84]
    - name: fashion_mnist/train-labels-idx1-ubyte.gz
      urls: [http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/train-labels-idx1-ubyte.gz]
      sha256: [a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845]
    - name: fashion_mnist/t10k-images-idx3-ubyte.gz
      urls: [http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/t10k-images-idx3-ubyte.gz]
      sha256: [346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073]
    - name: fashion_mnist/t10k-labels-idx1-ubyte.gz
      urls: [http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/t10k-labels-idx1-ubyte.gz]
      sha256: [67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5]

disease:
  reader: delimited
  options: {target: prognosis, distinct: true} # 4,962 rows, nearly all of them repeats
  files:
    - name: disease_prediction/Training.csv
      urls: [https://raw.githubusercontent.com/anujdutt9/Disease-Prediction-from-Symptoms/master/dataset/training_data.csv]
      sha256: [ed0017701c9ed78f8342871e743f1ce39351f30612f620aefdccc398ee1c4f27]
    - name: disease_prediction/Testing.csv
      urls: [https://raw.githubusercontent.com/anujdutt9/Disease-Prediction-from-Symptoms/master/dataset/test_data.csv]
      sha256: [3b9d0dda2a870e7cf6273c41e40ebd2a7f5634434a120840e96223a1dd80b0b7]
