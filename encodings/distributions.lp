\ satred, criterion strong-distribution-matrix: the reducts are the minimal solutions
\ variable x1 "a"
\ variable x2 "b"
\ variable x3 "c"
\ variable x4 "d"
\ variable x5 "e"
Minimize
 cost:
 + 1 x1
 + 1 x2
 + 1 x3
 + 1 x4
 + 1 x5
Subject To
 x1 >= 1
 x3 >= 1
 x5 >= 1
Binaries
 x1
 x2
 x3
 x4
 x5
End
