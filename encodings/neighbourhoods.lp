\ satred, criterion strong-neighbourhood: the reducts are the minimal solutions
\ variable x1 "a1"
\ variable x2 "a2"
\ variable x3 "a3"
\ variable x4 "a4"
\ variable x5 "a5"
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
 x2 + x5 >= 1
Binaries
 x1
 x2
 x3
 x4
 x5
End
