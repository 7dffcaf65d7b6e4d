\ Written by droreg. The .json file beside this one explains its names and units.
min
 obj: +1 constant 
st
 reaches_theta(0): +1 q(0) +2 q(1) -1 s(0) -2 s(1) = -1
 reaches_theta(1): -1 q(0) +1 s(0) = +0.5
 reaches_theta(2): -1 q(1) +1 s(1) = +0.25
 within_cube(0): +1 q(0) +1 s(0) = -1
 within_cube(1): +1 q(1) +1 s(1) = -1
bounds
 constant = 0
 -inf <= q(0) <= 0
 -inf <= q(1) <= 0
 -inf <= s(0) <= 0
 -inf <= s(1) <= 0
end
