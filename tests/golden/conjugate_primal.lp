\ Written by droreg. The .json file beside this one explains its names and units.
\ The model maximises. This file minimises the negative of its objective.
min
 obj: +1 z(0) -0.5 z(1) -0.25 z(2) +1 r(0) +1 r(1) 
st
 absolute_residual(0,minus.1): +1 z(0) -1 z(1) +1 r(0) >= +0
 absolute_residual(0,1): -1 z(0) +1 z(1) +1 r(0) >= +0
 absolute_residual(1,minus.1): +2 z(0) -1 z(2) +1 r(1) >= +0
 absolute_residual(1,1): -2 z(0) +1 z(2) +1 r(1) >= +0
bounds
 z(0) free
 z(1) free
 z(2) free
 r(0) free
 r(1) free
end
