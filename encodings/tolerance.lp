\ satred, criterion generalized-decision: the reducts are the minimal solutions
\ variable x1 "Price"
\ variable x2 "Mileage"
\ variable x3 "Size"
\ variable x4 "Max-Speed"
Minimize
 cost:
 + 1 x1
 + 1 x2
 + 1 x3
 + 1 x4
Subject To
 x4 >= 1
 x2 + x3 >= 1
Binaries
 x1
 x2
 x3
 x4
End
